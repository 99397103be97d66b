"""Reads one page: what is seen on it in reading order, then its comments."""

from collections import Counter
from collections.abc import Iterator

from pypdfium2 import PdfDocument, PdfPage, raw

from roost.tools.documents.formats.pdf import columns, lines, tables
from roost.tools.documents.formats.pdf.annotations import WITH_APPEARANCE, Annotations, Comment
from roost.tools.documents.formats.pdf.characters import PRIVATE, UNKNOWN, is_glyph_numbers
from roost.tools.documents.formats.pdf.geometry import Box, Index
from roost.tools.documents.formats.pdf.graphics import Graphics, picture_descriptions
from roost.tools.documents.formats.pdf.marks import marked
from roost.tools.documents.formats.pdf.runs import SLANTED, PageText, Run
from roost.tools.documents.formats.pdf.visibility import Visibility

_SCAN = "[This page is a scan or a picture.]"
_OCR = "[Its hidden text follows. That is usually made by OCR, and may differ from what is seen.]"
_NO_MAP = "[This page's fonts do not say which characters they draw, so it can be read only as a picture.]"
_DRAWN = "[This page is a drawing, or its text is drawn as shapes.]"
_STAMP_CHARS = 200  # as much text as a stamp, a header and a page number add to a scan
_MIN_PICTURE = 6  # in points. Smaller ones are lines and bullets
_LABEL_SIZE = 10


class Page:
    def __init__(self, pdf: PdfDocument, index: int) -> None:
        self.lines: list[str] = []
        self.is_scan = False
        self._pdf, self._index = pdf, index
        page = pdf[index]
        try:
            self._bounds, self._turns = Box(*page.get_bbox()), page.get_rotation() // 90
            self._text, self._graphics = PageText(page), Graphics(page, self._bounds)
            self._annotations = Annotations(pdf, page)
            self.left_out = self._annotations.left_out
            self._read(page)
        finally:
            page.close()

    def _read(self, page: PdfPage) -> None:
        seen, hidden = Visibility(page, self._bounds, self._graphics, self._text).sort(self._inside())
        seen = self._known(marked(seen, self._text, self._annotations, self._graphics.rules, self._bounds))
        characters = sum(len(run.text) for run in seen)
        notice = self._why_a_picture(characters, sum(len(run.text) for run in hidden))
        if notice and not self.is_scan:
            self.is_scan = True
            self.lines.append(notice)
        if not self.is_scan:
            seen += self._pictures(page)
            if self._graphics.has_drawing or self._has_bars(seen):
                self.left_out.append("drawings")
        linked = {run.url for run in seen}
        seen += (
            self._label(box, f"[Link: {url}]") for box, url in self._annotations.links if url not in linked
        )
        self.lines += self._laid_out(seen + self._fields(seen))
        if hidden and notice == _SCAN:
            self.lines += [_OCR, *self._laid_out(hidden)]
        elif hidden:
            self.left_out.append("hidden text")
        if comments := self._annotations.comments:
            words = Index(self._bounds, ((run.box, run) for run in seen if run.start >= 0))
            quotes = [self._quote(words, comment.on) for comment in comments]
            stamps = self._stamps(page) if any(comment.drawn_in for comment in comments) else []
            self.lines += (self._comment(*each, stamps) for each in zip(comments, quotes, strict=True))

    def _inside(self) -> list[Run]:
        bounds, kept = self._bounds, []
        for run in self._text.runs():
            x0, y0, x1, y1 = run.box
            if bounds.holds(x0, y0) and bounds.holds(x1, y1):
                kept.append(run)
                continue
            for is_inside, part in self._text.split(run, bounds.holds):
                if is_inside:
                    kept.append(part)
                else:
                    self.left_out.append("text beyond the page's edge")
        return kept

    def _known(self, runs: list[Run]) -> list[Run]:
        unmapped = [run for run in runs if not run.is_mapped]
        codes = "".join(run.text for run in unmapped)
        # TeX's bitmap fonts have no map, but number their glyphs as ASCII does.
        if sum("a" <= each <= "z" for each in codes) < 0.55 * len(codes) or len(codes) < 20:
            for run in unmapped:
                run.text = self._text.known_text(run)
        text = "".join(run.text for run in runs)
        unknown = 0 if text.isascii() else len(PRIVATE.findall(text))
        if (is_numbered := is_glyph_numbers(text)) or unknown > max(0.2 * len(text), 3):
            self.is_scan = True
            self.lines.append(_NO_MAP)
            return [] if is_numbered else [run for run in runs if not PRIVATE.search(run.text)]
        if unknown:
            self.left_out.append(f"characters that their font does not identify, such as {UNKNOWN}")
        return runs

    def _why_a_picture(self, seen: int, hidden: int) -> str | None:
        graphics, bounds = self._graphics, self._bounds
        area = sum(picture.box.shared_area(bounds) for picture in graphics.pictures)
        share = area / max(bounds.width * bounds.height, 1)
        if (share > 0.5 and seen < max(_STAMP_CHARS, hidden)) or (share > 0.2 and seen < 20):
            return _SCAN
        if not seen and graphics.pictures:
            return _SCAN
        if graphics.curved_segments > max(300, 10 * seen) and seen < _STAMP_CHARS:
            return _DRAWN
        is_drawn = (
            graphics.has_drawing or self._annotations.has_drawing or graphics.rules or self._has_bars([])
        )
        return _DRAWN if not seen and is_drawn and not self._annotations.fields else None

    def _has_bars(self, runs: list[Run]) -> bool:
        """Coloured areas with no text on or beside them, unlike a table's cells, may be a chart."""
        areas = [area.box for area in self._graphics.areas if area.color and min(area.color[:3]) < 200]
        if len(areas) < 2:
            return False
        words = Index(self._bounds, ((run.box, run) for run in runs))
        return sum(not words.meeting(box) for box in areas[:100]) >= 2

    def _pictures(self, page: PdfPage) -> list[Run]:
        pictures = [
            each for each in self._graphics.pictures if min(each.box.width, each.box.height) > _MIN_PICTURE
        ]
        if pictures or len(self._graphics.pictures) > 20:  # some programs draw a picture in thin strips
            self.left_out.append("pictures")
        descriptions = picture_descriptions(page) if pictures else {}
        labels = []
        for picture in pictures[:50]:
            description = descriptions.get(raw.FPDFPageObj_GetMarkedContentID(picture.handle))
            labels.append(
                self._label(picture.box, f"[Picture: {description}]" if description else "[Picture]")
            )
        return labels

    def _label(self, box: Box, text: str) -> Run:
        """Words that stand for a picture, at its top left."""
        x, y, *_ = box.turned(self._turns)
        place = Box(x, y, x + _LABEL_SIZE, y + _LABEL_SIZE)
        return Run(text, place.turned(self._turns), _LABEL_SIZE, self._turns)

    def _fields(self, runs: list[Run]) -> list[Run]:
        """Each is put on the line of the nearest text beside it, since a field is higher than its label."""
        if not self._annotations.fields:
            return []
        turns, fields = self._turns, []
        bounds = self._bounds.turned(turns)
        boxes = (run.box.turned(turns) for run in runs if run.turns == turns)
        words = Index(bounds, ((box, box) for box in boxes))
        for field in self._annotations.fields:
            x0, y0, x1, y1 = field.box.turned(turns)
            beside = [
                box for box in words.meeting(Box(bounds.x0, y0, bounds.x1, y1)) if y0 < box.center[1] < y1 + 2
            ]
            gaps = ((max(x0 - box.x1, box.x0 - x1, 0), box.center[1]) for box in beside)
            _, y = min(gaps, default=(0, min((y0 + y1) / 2, y0 + 1.5 * _LABEL_SIZE)))
            place = Box(x0, y - _LABEL_SIZE / 2, x1, y + _LABEL_SIZE / 2).turned(turns)
            fields.append(Run(field.value, place, _LABEL_SIZE, turns, label=field.name))
        return fields

    def _laid_out(self, runs: list[Run]) -> list[str]:
        """Text in other directions than the main one follows it, or goes first if it is all above it."""
        weights: Counter[int] = Counter()
        for run in runs:
            weights[run.turns] += len(run.text)
        written: list[str] = []
        readings: list[str] = []
        top = None
        for turns, _ in weights.most_common():
            group = [run for run in runs if run.turns == turns]
            if turns == SLANTED:
                written.append(
                    "".join(run.text + " " * (run.is_spaced or len(run.text) > 1) for run in group).strip()
                )
                continue
            shown = [run.box.turned(self._turns) for run in group] if len(weights) > 1 else []
            for run in group:
                run.box = run.box.turned(turns)
            group_lines = list(self._lines(group, turns, readings))
            for run in group:
                run.box = run.box.turned(turns)  # it is a reflection, and so undoes itself
            is_above = top is not None and max(box.y1 for box in shown) < top
            written = group_lines + written if is_above else written + group_lines
            if top is None and shown:
                top = min(box.y0 for box in shown)
        return written + ([f"[Furigana: {', '.join(dict.fromkeys(readings))}]"] if readings else [])

    def _lines(self, runs: list[Run], turns: int, readings: list[str]) -> Iterator[str]:
        runs, found = lines.take_furigana(runs)
        readings += found
        rules = tables.Rules(self._bounds.turned(turns), [box.turned(turns) for box in self._graphics.rules])
        for block in columns.blocks(lines.rows(lines.phrases(runs)), rules.is_ruled):
            yield from tables.write(block, rules)

    def _quote(self, words: Index[Run], boxes: list[Box]) -> str:
        parts = (
            each for box in boxes for run in words.meeting(box) for each in self._text.split(run, box.holds)
        )
        return "".join(run.text + " " * run.is_spaced for is_inside, run in parts if is_inside).strip()

    def _stamps(self, page: PdfPage) -> list[Run]:
        """The words in stamps. PDFium reads them only once they are part of the page, in memory."""
        for index in reversed(range(raw.FPDFPage_GetAnnotCount(page))):
            annotation = raw.FPDFPage_GetAnnot(page, index)
            is_stamp = raw.FPDFAnnot_GetSubtype(annotation) in WITH_APPEARANCE
            raw.FPDFPage_CloseAnnot(annotation)
            if not is_stamp:
                raw.FPDFPage_RemoveAnnot(page, index)
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
        flattened = self._pdf[self._index]
        try:
            added = set(list(Graphics(flattened, self._bounds).texts)[len(self._graphics.texts) :])
            return [run for run in PageText(flattened).runs() if bytes(run.handle) in added]
        finally:
            flattened.close()

    def _comment(self, comment: Comment, quote: str, stamps: list[Run]) -> str:
        text = comment.text
        if box := comment.drawn_in:
            words = " ".join(self._laid_out([run for run in stamps if box.holds(*run.box.center)]))
            text = " / ".join(dict.fromkeys(filter(None, (words, text))))
            if not words:
                self.left_out.append("the pictures of stamps")
        by, on = f" by {comment.author}" if comment.author else "", f' on "{quote}"' if quote else ""
        return " ".join(f"[{comment.kind}{by}{on}{': ' if text else ''}{text}]".split())
