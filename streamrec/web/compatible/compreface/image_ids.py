"""CompreFace's `image_id`: a UUID whose low bits are the id of an enrolled photo."""

from uuid import UUID

from streamrec.errors import NotFoundError
from streamrec.recognizer import Recognizer
from streamrec.web.compatible.compreface.errors import ErrorCode, create_error

_PHOTO_ID_MASK = 2**62 - 1  # the bits below a UUID's variant


def format_image_id(photo_id: int) -> str:
    return str(UUID(int=photo_id, version=4))


def find_photo(recognizer: Recognizer, image_id: UUID) -> tuple[int, str] | None:
    """Return the id of the photo that `image_id` denotes, and the name of its person."""
    photo_id = image_id.int & _PHOTO_ID_MASK
    try:
        name = recognizer.get_photo_owner(photo_id)
    except NotFoundError:
        return None
    return (photo_id, name) if format_image_id(photo_id) == str(image_id) else None


def require_photo(recognizer: Recognizer, image_id: UUID) -> tuple[int, str]:
    if photo := find_photo(recognizer, image_id):
        return photo
    raise create_error(ErrorCode.EMBEDDING_NOT_FOUND, f"There is no image {image_id}.", 404)
