"""Routes that identify or search for the faces in a photo, without storing it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, Form, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import create_model

from streamrec.capture.images import read_image
from streamrec.errors import EnrolmentError
from streamrec.outputs.spreadsheet import iter_sightings_csv
from streamrec.records import record
from streamrec.review.results import SearchResults
from streamrec.values import Face, Sighting, Unsearched
from streamrec.web.dependencies import CONCURRENCY_LIMIT, RecognizerDependency
from streamrec.web.errors import create_library_error_response
from streamrec.web.images import encode_face_data_url
from streamrec.web.log_filters import FiltersDependency
from streamrec.web.responses import declare_media_type
from streamrec.web.schemas import (
    BoxForm,
    FaceChoiceForm,
    create_list_model,
    create_record_model,
    parse_box,
)

router = APIRouter(prefix="/api", tags=["Photos"], dependencies=CONCURRENCY_LIMIT)

_FoundModel: Any = create_model("Found", sighting=create_record_model(Sighting), score=float)


@router.post("/identify", name="identify", response_model=create_list_model(Face))
def identify_faces(
    recognizer: RecognizerDependency,
    photo: UploadFile,
    crops: Annotated[bool, Form(description="Add `crop`, each face as a data URL.")] = False,
    top: Annotated[
        int | None, Form(description="Add `candidates`, this many nearest people.")
    ] = None,
) -> Response:
    """Identify the faces in one photo, largest first, as `identify --json` does."""
    image = read_image(photo.file.read())
    return JSONResponse(
        [
            record(face)
            | {"source": photo.filename}
            | ({"crop": encode_face_data_url(image, face.box)} if crops else {})
            for face in recognizer.identify(image, top=top)
        ]
    )


@dataclass
class _SearchRequest:
    recognizer: RecognizerDependency
    filters: FiltersDependency
    photo: Annotated[list[UploadFile], File(description="May be repeated for one person.")]
    face: FaceChoiceForm = None
    box: Annotated[
        list[BoxForm] | None, Form(description="x,y,w,h of the face: once, or once per photo.")
    ] = None
    limit: Annotated[int | None, Form(ge=1, le=10**9)] = None

    def create_response(self, format_results: Callable[[SearchResults], Response]) -> Response:
        """Run the search. Any unusable photo is an error, since a list cannot report it."""
        contents = [photo.file.read() for photo in self.photo]
        boxes = [box for text in self.box or () if (box := parse_box(text, self.face))]
        arguments = self.filters.build_arguments()
        try:
            results = self.recognizer.search(
                contents, face=self.face, box=boxes or None, limit=self.limit, **arguments
            )
        except EnrolmentError as error:
            return create_library_error_response(error, contents[0] if len(contents) == 1 else None)
        if results.refused:
            raise EnrolmentError.from_refusals(results.refused)
        response = format_results(results)
        unsearched_count = sum(part.sighting_count for part in results.unsearched)
        response.headers["X-Unsearched-Count"] = str(unsearched_count)
        return response


_SearchDependency = Annotated[_SearchRequest, Depends()]


@router.post("/search", name="search", response_model=list[_FoundModel])
def search_sightings(search: _SearchDependency) -> Response:
    """List the named and unnamed sightings that match the face in photos, newest first.

    The header `X-Unsearched-Count` is the number of sightings whose faces have expired.
    """
    timezone = search.filters.parse_timezone()
    return search.create_response(
        lambda results: JSONResponse([record(result, timezone) for result in results])
    )


@router.post("/search.csv", **declare_media_type("text/csv"))
def export_search(search: _SearchDependency) -> Response:
    """Return the output of `search --csv`."""
    timezone = search.filters.parse_timezone()
    return search.create_response(
        lambda results: Response(
            "".join(iter_sightings_csv(results, timezone, with_likeness=True)),
            media_type="text/csv",
        )
    )


@router.get("/search/unsearched", response_model=create_list_model(Unsearched))
def list_unsearched(recognizer: RecognizerDependency, filters: FiltersDependency) -> Response:
    """List by source the sightings that a search cannot cover, because their faces have expired."""
    parts = recognizer.list_unsearched(**filters.build_arguments())
    return JSONResponse([record(part, filters.parse_timezone()) for part in parts])
