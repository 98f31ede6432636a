"""The `compare` and `detect` commands, which use no database."""

from typing import Annotated

import typer
from typer import Argument, Option

from streamrec.cli.errors import format_error
from streamrec.cli.notices import MODEL_CALLBACKS
from streamrec.cli.options import DEFAULT_SETTINGS, FaceOption, JsonOption, ModelOptions, parse_box
from streamrec.cli.printing import TablePrinter, print_json, print_message
from streamrec.core.settings import DEFAULT_FALSE_MATCH_RATE
from streamrec.errors import EnrolmentError
from streamrec.records import record


def compare_images(
    path_a: Annotated[str, Argument(metavar="A", help="The first image.")],
    path_b: Annotated[str, Argument(metavar="B", help="The second image.")],
    false_match_rate: Annotated[
        float,
        Option(
            "--false-match-rate",
            metavar="FRACTION",
            help="The fraction of pairs of different people that may match.",
        ),
    ] = DEFAULT_FALSE_MATCH_RATE,
    face: FaceOption = None,
    box_a: Annotated[
        str | None, Option("--box-a", metavar="X,Y,W,H", help="Select the face in A's region.")
    ] = None,
    box_b: Annotated[
        str | None, Option("--box-b", metavar="X,Y,W,H", help="Select the face in B's region.")
    ] = None,
    as_json: JsonOption = False,
    settings: ModelOptions = DEFAULT_SETTINGS,
) -> None:
    """Say whether two images show the same person.

    \b
    Example:
      streamrec compare passport.jpg selfie.jpg
    """
    from streamrec.comparison.detection import load_models, select_face
    from streamrec.comparison.pairs import compare_faces

    boxes = {"--box-a": box_a, "--box-b": box_b}
    regions = {flag: parse_box(box, flag) if box else None for flag, box in boxes.items()}
    models, faces = load_models(settings, MODEL_CALLBACKS), []
    for path, (flag, region) in zip((path_a, path_b), regions.items(), strict=True):
        try:
            faces.append(select_face(models, path, face=face, box=region))
        except EnrolmentError as error:
            print_message(format_error(error).replace("--box=", f"{flag}="))
            raise typer.Exit(1) from error
    result = compare_faces(models, faces[0], faces[1], false_match_rate=false_match_rate)
    if as_json:
        print_json([record(result)])
    else:
        verdict = "Same person" if result.same else "No match"
        print(f"{verdict}: score {result.score:.3f}, threshold {result.threshold:.3f}")


def detect_image_faces(
    path: Annotated[str, Argument(metavar="PHOTO", help="An image file.")],
    as_json: JsonOption = False,
    settings: ModelOptions = DEFAULT_SETTINGS,
) -> None:
    """List the faces in an image. --json adds their landmarks and embeddings.

    \b
    Example:
      streamrec detect group.jpg --json
    """
    from streamrec.comparison.detection import detect_faces, load_models

    faces = detect_faces(load_models(settings, MODEL_CALLBACKS), path, embed=as_json)
    if as_json:
        print_json(map(record, faces))
    else:
        rows = [[",".join(map(str, face.box)), f"{face.confidence:.2f}"] for face in faces]
        TablePrinter("BOX", "CONFIDENCE").print_rows(rows or [["(no face)", ""]])
