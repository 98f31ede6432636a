// Renders the OpenAPI document as the API reference page.
import { createElement, createLink, createMutedText } from "./dom.js";

const openApi = await (await fetch("/openapi.json")).json();
const resolveSchema = (schema) => openApi.components.schemas[schema.$ref?.split("/").pop()] ?? schema;

/** Convert spans between backticks to <code> elements. */
const renderInlineCode = (text = "") =>
  text.split("`").map((span, index) => (index % 2 ? createElement("code", {}, span) : span));

function formatType(schema) {
  const { anyOf, enum: enumValues, items, type, format } = resolveSchema(schema);
  if (anyOf) return anyOf.map(formatType).join(" | ");
  if (enumValues) return enumValues.join(" | ");
  if (items) return `${formatType(items)}[]`;
  return schema.contentMediaType ? "file" : (format ?? type);
}

function renderFieldTable(caption, fields) {
  const rows = fields.map(({ name, required, schema, description }) =>
    createElement("tr", {},
      createElement("td", {}, createElement("code", {}, name), required && " *"),
      createMutedText("td", formatType(schema)),
      createElement("td", {}, renderInlineCode(description ?? schema.description))));
  return [createElement("h3", {}, caption), rows.length > 0 && createElement("table", {}, rows)];
}

function renderContentTables(caption, content = {}) {
  return Object.entries(content).map(([mediaType, { schema = {} }]) => {
    const { properties = {}, required = [] } = resolveSchema(schema.items ?? schema);
    const fields = Object.entries(properties).map(([name, fieldSchema]) => (
      { name, schema: fieldSchema, required: caption === "Body" && required.includes(name) }));
    return renderFieldTable(`${caption}: ${mediaType}${schema.items ? ", an array" : ""}`, fields);
  });
}

function renderOperation({ path, method, description, parameters, requestBody, responses }) {
  return createElement("details", {},
    createElement("summary", {},
      createElement("code", {}, createElement("b", {}, method.toUpperCase()), " ", path),
      createMutedText("div", renderInlineCode(description))),
    parameters && renderFieldTable("Parameters", parameters),
    renderContentTables("Body", requestBody?.content),
    renderContentTables("Response", Object.values(responses)[0].content));
}

const operations = Object.entries(openApi.paths).flatMap(([path, pathItem]) =>
  Object.entries(pathItem).map(([method, operation]) => ({ path, method, ...operation })));
const operationsByTag = Map.groupBy(operations, (operation) => operation.tags[0]);
document.querySelector("main").append(
  createElement("p", {}, renderInlineCode(openApi.info.description),
    " An asterisk marks a required field. The OpenAPI document is ", createLink("openapi.json", "/openapi.json"), "."),
  ...[...operationsByTag].flatMap(([tag, taggedOperations]) => [
    createElement("h2", {}, tag),
    createElement("div", { class: "card" }, taggedOperations.map(renderOperation)),
  ]));
