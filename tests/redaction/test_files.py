import av
import numpy as np
import PIL.Image
import pytest
from PIL.ExifTags import GPS, IFD, Base

from streamrec.capture.images import read_image
from streamrec.capture.video import open_video
from streamrec.errors import NotFoundError, OutputError, SourceError, UsageError
from tests.support.clips import make_timestamps, write_clip
from tests.support.scenes import crop_head, make_scene, save_image

LEFT_X, RIGHT_X = 120, 360


@pytest.fixture
def grace_recognizer(recognizer):
    recognizer.enroll("Grace", [crop_head("Grace")])
    return recognizer


def is_hidden(image, x, y=120):
    return image[y - 35 : y + 35, x - 30 : x + 30].max() < 16


def is_visible(image, x, y=120):
    return (image[y - 25 : y + 25, x - 20 : x + 20].max(axis=2) < 8).mean() < 0.05


def write_images(path, images, fps=10, **options):
    return write_clip(path, make_timestamps(len(images), fps), images=images, **options)


def read_images(path):
    with open_video(path) as video:
        return [frame.image for frame in video]


def test_stranger_after_cut_does_not_inherit_exemption(grace_recognizer, tmp_path):
    names = ["Grace"] * 5 + ["Eileen"] + ["Grace"] * 4 + ["Eileen"] * 5
    source = write_images(tmp_path / "in.mp4", [make_scene(name) for name in names], fps=25)
    result = grace_recognizer.redact_file(source, tmp_path / "out.mp4", keep="Grace")
    images = read_images(result.output)
    assert [is_hidden(image, LEFT_X) for image in images] == [name != "Grace" for name in names]
    assert [face.name for face in result.faces] == ["Grace", None, "Grace", None]


def test_stranger_who_crosses_kept_person_stays_hidden(grace_recognizer, tmp_path):
    head, images = crop_head("Eileen")[20:140, 30:130], []
    centers_x = range(330, 50, -14)
    for x in centers_x:
        images.append(np.roll(make_scene("Grace"), 70, axis=1))
        images[-1][60:180, x - 50 : x + 50] = head
    source = write_images(tmp_path / "in.mp4", images)
    grace_recognizer.redact_file(source, tmp_path / "out.mp4", keep=["Grace"])
    output_images = read_images(tmp_path / "out.mp4")
    assert all(map(is_hidden, output_images, centers_x, strict=True))
    assert is_visible(output_images[0], 190)


def test_stranger_after_dissolve_is_hidden(grace_recognizer, tmp_path):
    first, second = make_scene("Grace"), make_scene("Eileen")
    weights = np.clip(np.arange(-6, 26) / 16, 0, 1)
    images = [(first * (1 - weight) + second * weight).astype(np.uint8) for weight in weights]
    source = write_images(tmp_path / "in.mp4", images, fps=8)
    grace_recognizer.redact_file(source, tmp_path / "out.mp4", keep="Grace")
    hidden = np.array([is_hidden(image, LEFT_X) for image in read_images(tmp_path / "out.mp4")])
    assert hidden[weights >= 0.8].all()
    assert not hidden[0]


def test_rotated_clip_keeps_timing_and_audio_but_no_metadata(recognizer, tmp_path):
    times_s, sideways = [0, 0.1, 0.15, 0.9], np.rot90(make_scene("Grace"), -1).copy()
    metadata = {"location": "+48.8584+002.2945/", "title": "Rue Secrete"}
    source = write_clip(
        tmp_path / "in.mov",
        times_s,
        images=[sideways] * 4,
        rotation=90,
        audio=("aac", 0, 1),
        metadata=metadata,
    )
    output = recognizer.redact_file(source, tmp_path / "out.mp4").output
    with open_video(output) as video:
        frames = list(video)
    assert [frame.time_s for frame in frames] == pytest.approx(times_s, abs=0.002)
    assert all(is_hidden(frame.image, LEFT_X) for frame in frames)
    with av.open(output) as container:
        assert [stream.type for stream in container.streams] == ["video", "audio"]
        assert not metadata.keys() & container.metadata.keys()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".heic"])
def test_photo_keeps_one_face_and_no_metadata(grace_recognizer, tmp_path, suffix):
    exif = PIL.Image.Exif()
    exif[Base.Orientation] = 3
    exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitudeRef] = "N"
    pixels = np.rot90(make_scene("Grace", "Eileen"), 2)[..., ::-1]
    PIL.Image.fromarray(pixels).save(tmp_path / "in.jpg", exif=exif, comment="Rue Secrete")
    result = grace_recognizer.redact_file(
        tmp_path / "in.jpg", tmp_path / f"out{suffix}", keep="Grace"
    )
    image = read_image(result.output)
    assert is_visible(image, LEFT_X) and is_hidden(image, RIGHT_X)
    with PIL.Image.open(result.output) as output:
        assert not output.getexif().get_ifd(IFD.GPSInfo)
    assert b"Secrete" not in result.output.read_bytes()


def test_sideways_face_in_photo_is_hidden(recognizer, tmp_path):
    source = save_image(tmp_path / "in.png", make_scene("Grace", np.rot90(crop_head("Eileen"))))
    image = read_image(recognizer.redact_file(source, tmp_path / "out.png").output)
    assert is_hidden(image, LEFT_X) and is_hidden(image, RIGHT_X)


def test_truncated_recording_is_redacted_and_reported(recognizer, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (12, 64, 64, 3), np.uint8)
    source = write_images(
        tmp_path / "in.mp4", list(noise), fps=2, muxer_options={"movflags": "faststart"}
    )
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 2])
    result = recognizer.redact_file(source, tmp_path / "out.mp4")
    assert "truncated" in str(result.error)
    assert 0 < len(read_images(result.output)) == result.frame_count < 12


def test_source_that_changes_leaves_no_output(recognizer, tmp_path):
    source = write_images(tmp_path / "in.mp4", [make_scene()] * 2)

    def append_byte(_fraction):
        with source.open("ab") as file:
            file.write(b"\0")

    with pytest.raises(SourceError, match="modified during redaction"):
        recognizer.redact_file(source, tmp_path / "out.mp4", on_progress=append_byte)
    assert not [*tmp_path.glob("out*"), *tmp_path.glob(".streamrec*")]


@pytest.mark.parametrize(
    ("source", "output", "options", "error_type"),
    [
        ("in.png", "in.png", {}, OutputError),
        ("in.png", "out.png", {"contact_sheet": "in.png"}, OutputError),
        ("in.png", "out.png", {"contact_sheet": "out.png"}, UsageError),
        ("in.png", "out.mp4", {}, UsageError),
        ("in.png", "out.png", {"keep": "Nobody"}, NotFoundError),
        ("in.png", "out.png", {"rotate": 45}, UsageError),
        ("missing.mp4", "out.mp4", {}, SourceError),
    ],
)
def test_invalid_arguments_leave_no_output(
    recognizer, tmp_path, monkeypatch, source, output, options, error_type
):
    monkeypatch.chdir(tmp_path)
    content = save_image(tmp_path / "in.png", make_scene()).read_bytes()
    with pytest.raises(error_type):
        recognizer.redact_file(source, output, **options)
    assert (tmp_path / "in.png").read_bytes() == content
    assert not [*tmp_path.glob("out*"), *tmp_path.glob(".streamrec*")]
