"""Small synthetic recordings in which every frame encodes its own number."""

from fractions import Fraction

import av
import numpy as np

BIT_COUNT = 8
SAMPLE_RATE_HZ = 48_000


def make_numbered_image(number, width=128, height=96):
    """Return a BGR image: `number` as binary bars at the top, and a red marker at bottom left."""
    image = np.full((height, width, 3), 128, np.uint8)
    bits = (number >> (np.arange(width) * BIT_COUNT // width)) & 1
    image[: height // 2] = 255 * bits[None, :, None]
    image[height // 2 :, : width // 4] = (0, 0, 255)
    return image


def read_image_number(image):
    """Return the number that `make_numbered_image` encoded."""
    height, width = image.shape[:2]
    bars = image[height // 4, (2 * np.arange(BIT_COUNT) + 1) * width // (2 * BIT_COUNT), 1]
    return int(((bars > 128) << np.arange(BIT_COUNT)).sum())


def make_timestamps(frame_count, fps=25):
    return [index / fps for index in range(frame_count)]


def write_clip(
    path,
    times_s,
    *,
    images=None,
    codec="libx264",
    options=None,
    audio=None,
    rotation=0,
    flip=False,
    codec_attributes=None,
    metadata=None,
    muxer_options=None,
    container_format=None,
):
    """Write a frame at each of `times_s`, and return `path`.

    `audio` is (codec, start_s, end_s). It has a tone in odd seconds and silence in even seconds.
    """
    images = images or [make_numbered_image(index) for index in range(len(times_s))]
    with av.open(
        f"file:{path}", "w", format=container_format, container_options=muxer_options or {}
    ) as container:
        container.metadata.update(metadata or {})
        x264_options = {"g": "12", "sc_threshold": "0", "preset": "veryfast"}
        video_stream = container.add_stream(
            codec, rate=25, options=(x264_options if codec == "libx264" else {}) | (options or {})
        )
        video_stream.cctx.height, video_stream.cctx.width = images[0].shape[:2]
        video_stream.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if codec != "mpeg2video" and not str(path).endswith((".avi", ".h264")):
            video_stream.cctx.time_base = Fraction(1, 1000)
        for attribute, value in (codec_attributes or {}).items():
            setattr(video_stream.cctx, attribute, value)
        if rotation or flip:
            video_stream.set_display_rotation(rotation, hflip=flip)
        audio_stream = audio and container.add_stream(audio[0], rate=SAMPLE_RATE_HZ, layout="mono")
        packets = []
        for image, time_s in zip(images, times_s, strict=True):
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts, frame.time_base = round(time_s * 1000), Fraction(1, 1000)
            packets += video_stream.encode(frame)
        packets += video_stream.encode(None)
        if audio:
            packets += audio_stream.encode(_make_tone(*audio[1:])) + audio_stream.encode(None)
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def read_h264_frames(path):
    """Write a raw stream of 30 numbered frames, and return each as (data, is_keyframe)."""
    with av.open(write_clip(path, make_timestamps(30), options={"bf": "0"})) as container:
        return [(bytes(packet), packet.is_keyframe) for packet in container.demux() if packet.size]


def _make_tone(start_s, end_s):
    first_sample = round(start_s * SAMPLE_RATE_HZ)
    times_s = np.arange(first_sample, round(end_s * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
    wave = 0.5 * np.sin(2 * np.pi * 440 * times_s) * (times_s.astype(int) % 2)
    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), format="flt", layout="mono")
    frame.sample_rate, frame.time_base = SAMPLE_RATE_HZ, Fraction(1, SAMPLE_RATE_HZ)
    frame.pts = first_sample
    return frame
