import struct

import pytest

from tests.support.workbench import context_of, site_of, use


def png(width, height):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height) + b"\x08\x02" + bytes(24)


def jpeg(width, height):
    return b"\xff\xd8\xff\xe0\0\x04ab\xff\xc0\0\x11\x08" + struct.pack(">HH", height, width) + bytes(40)


def gif(width, height):
    return b"GIF89a" + struct.pack("<HH", width, height) + bytes(40)


def webp(width, height):
    size = struct.pack("<I", (width - 1) | (height - 1) << 14)
    return b"RIFF\x40\0\0\0WEBPVP8L\x30\0\0\0\x2f" + size + bytes(48)


@pytest.mark.parametrize("image", [png, jpeg, gif, webp])
async def test_an_image_that_a_provider_would_refuse_is_refused_by_the_tool(project, image):
    context = context_of(site_of(project), images=True)
    for size, sent in [((8000, 8000), True), ((8001, 10), False), ((10, 8001), False)]:
        (project / "shot").write_bytes(image(*size))
        output = await use(context, "read", path="shot")
        assert (bool(output.images), output.error, "8,001 pixels" in output.text) == (
            sent,
            not sent,
            not sent,
        )
