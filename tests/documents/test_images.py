"""An image is shown as a viewer shows it."""

from io import BytesIO

import pytest
from PIL import ExifTags, Image

from roost.tools import image_fitting
from support.attached_files import sample
from support.client import text_of


def saved(image, format, **options):
    image.save(encoded := BytesIO(), format, **options)
    return encoded.getvalue()


def fax(*shades, **options):
    first, *rest = (Image.new("L", (60, 40), shade) for shade in shades)
    return saved(first, "TIFF", save_all=True, append_images=rest, **options)


def shown(files, name, data=None, **arguments):
    return [Image.open(BytesIO(each)) for each in files.images(files.result(name, data, **arguments))]


def fitted(data):
    return Image.open(BytesIO(image_fitting.fit(data)))


def test_a_small_photo_is_turned_upright(files):
    stored = Image.open(BytesIO(sample("sideways.jpg")))

    [image] = shown(files, "sideways.jpg")

    assert image.size == stored.size[::-1] != stored.size
    assert ExifTags.Base.Orientation not in image.getexif()


def test_a_heic_photo_is_shown(files):
    [image] = shown(files, "photo.heic")
    assert image.format == "JPEG"


def test_each_page_of_a_fax_is_shown(files):
    data = fax(0, 100, 200)

    result = files.result("fax.tif", data)

    assert "[Page 3 of 3]" in text_of(result)
    assert [Image.open(BytesIO(each)).getpixel((0, 0))[0] for each in files.images(result)] == [0, 100, 200]
    assert "Its last is page 3" in files.refusal("fax.tif", data, page=4)


def test_a_fax_that_was_cut_short_says_that_pages_are_missing(files):
    data = fax(0, 100, 200, compression="tiff_lzw")

    result = files.result("fax.tif", data[: len(data) * 2 // 3 - 40])

    assert "any pages after page 1, which cannot be read" in text_of(result)
    assert len(files.images(result)) == 1


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "TIFF", "AVIF"])
def test_an_image_is_turned_once_in_any_format(format):
    image, exif = Image.new("RGB", (64, 32), "white"), Image.Exif()
    image.paste("black", (0, 0, 32, 32))
    exif[ExifTags.Base.Orientation] = 6

    turned = fitted(saved(image, format, exif=exif)).convert("L")

    assert turned.size == (32, 64)
    assert turned.getpixel((16, 8)) < 30 < 220 < turned.getpixel((16, 56))


def test_damaged_exif_does_not_lose_the_image():
    assert fitted(saved(Image.new("RGB", (8, 4)), "PNG", exif=b"Exif\0\0nonsense")).size == (8, 4)


def test_a_fax_with_tall_pixels_is_not_squashed():
    assert fitted(fax(0, dpi=(200, 100))).size == (60, 80)


@pytest.mark.parametrize(("format", "brightest"), [("PNG", 65535), ("TIFF", 4000)])
def test_sixteen_bits_of_grey_keep_their_shades(format, brightest):
    image = Image.new("I;16", (3, 1))
    image.putdata([0, brightest // 2, brightest])

    grey = fitted(saved(image, format)).convert("L")

    assert list(grey.tobytes()) == pytest.approx([0, 127, 255], abs=1)


def test_cmyk_keeps_its_colours():
    cyan = fitted(saved(Image.new("CMYK", (8, 8), (255, 0, 0, 0)), "JPEG"))
    assert cyan.getpixel((4, 4)) == pytest.approx((0, 255, 255), abs=5)


@pytest.mark.parametrize("ink", [0, 255])
def test_a_shape_that_is_only_in_the_transparency_gets_a_background(ink):
    image = Image.new("RGBA", (2, 1), (ink, ink, ink, 0))
    image.putpixel((0, 0), (ink, ink, ink, 255))
    assert list(fitted(saved(image, "PNG")).convert("L").tobytes()) == [ink, 255 - ink]


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF"])
def test_the_first_of_several_frames_has_a_caption(format):
    first, second = (Image.new("RGB", (60, 40), color) for color in ("white", "red"))

    image = fitted(saved(first, format, save_all=True, append_images=[second])).convert("L")

    assert image.getpixel((0, 0)) > 250
    assert image.crop((0, 40, *image.size)).getextrema() == (0, 255)
    assert fitted(saved(first, format)).size == (60, 40)
