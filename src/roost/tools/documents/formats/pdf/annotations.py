"""What was added on top of a page: form fields, links, comments, stamps and marks on the text."""

from ctypes import create_string_buffer
from typing import Any, NamedTuple

from pypdfium2 import PdfAttachment, PdfDocument, PdfPage, raw

from roost.tools.documents.formats.pdf.characters import text_from
from roost.tools.documents.formats.pdf.geometry import Box

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_ON_TEXT = {
    raw.FPDF_ANNOT_HIGHLIGHT: "Highlight",
    raw.FPDF_ANNOT_UNDERLINE: "Underline",
    raw.FPDF_ANNOT_SQUIGGLY: "Underline",
    raw.FPDF_ANNOT_REDACT: "Mark for redaction",
}
_WRITTEN = {
    raw.FPDF_ANNOT_TEXT: "Comment",
    raw.FPDF_ANNOT_FREETEXT: "Text box",
    raw.FPDF_ANNOT_CARET: "Insertion",
    raw.FPDF_ANNOT_STAMP: "Stamp",
    raw.FPDF_ANNOT_WATERMARK: "Watermark",
}
_PLAYED = (raw.FPDF_ANNOT_SOUND, raw.FPDF_ANNOT_MOVIE, raw.FPDF_ANNOT_SCREEN, raw.FPDF_ANNOT_RICHMEDIA)
_FIELD_TYPES = {"Btn": raw.FPDF_FORMFIELD_CHECKBOX, "Sig": raw.FPDF_FORMFIELD_SIGNATURE}
WITH_APPEARANCE = (raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_WATERMARK)  # whose words are only in their drawing


class Field(NamedTuple):
    box: Box
    name: str
    value: str


class Comment(NamedTuple):
    kind: str
    author: str
    text: str
    on: list[Box]  # the text that it is about
    drawn_in: Box | None = None


class Annotations:
    def __init__(self, pdf: PdfDocument, page: PdfPage) -> None:
        self.fields: list[Field] = []
        self.links: list[tuple[Box, str]] = []
        self.strikes: list[Box] = []
        self.comments: list[Comment] = []
        self.left_out: list[str] = []
        self.has_drawing = False
        self._pdf, self._form = pdf, pdf.formenv
        for index in range(raw.FPDFPage_GetAnnotCount(page)):
            if annotation := raw.FPDFPage_GetAnnot(page, index):
                self._add(annotation)
                raw.FPDFPage_CloseAnnot(annotation)

    def _add(self, annotation: Any) -> None:
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFAnnot_GetRect(annotation, rect := raw.FS_RECTF())
        box = Box.around([(rect.left, rect.bottom), (rect.right, rect.top)])
        if kind == raw.FPDF_ANNOT_POPUP:  # the window of another annotation
            return
        if raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            if kind != raw.FPDF_ANNOT_LINK:
                self.left_out.append("hidden fields and comments")
        elif kind == raw.FPDF_ANNOT_LINK:
            if url := self._url(annotation):
                self.links += ((each, url) for each in _quads(annotation) or [box])
        elif kind == raw.FPDF_ANNOT_WIDGET:
            if box.width and box.height:
                self._add_field(annotation, box)
        else:
            self._add_comment(annotation, kind, box)

    def _url(self, annotation: Any) -> str:
        action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
        size = raw.FPDFAction_GetURIPath(self._pdf, action, None, 0) if action else 0
        if not size:
            return ""
        raw.FPDFAction_GetURIPath(self._pdf, action, buffer := create_string_buffer(size), size)
        return " ".join(buffer.value.decode(errors="replace").split())

    def _add_comment(self, annotation: Any, kind: int, box: Box) -> None:
        author, text = _string(annotation, b"T"), _string(annotation, b"Contents")
        on = _quads(annotation) or [box]
        if kind in _ON_TEXT:
            self.comments.append(Comment(_ON_TEXT[kind], author, text, on))
        elif kind in WITH_APPEARANCE:
            self.comments.append(
                Comment(_WRITTEN[kind], author, text or _string(annotation, b"Subj"), [], box)
            )
        elif kind in _WRITTEN:
            if text:
                self.comments.append(Comment(_WRITTEN[kind], author, text, []))
        elif kind == raw.FPDF_ANNOT_FILEATTACHMENT:
            file = raw.FPDFAnnot_GetFileAttachment(annotation)
            name = PdfAttachment(file, self._pdf).get_name() if file else text
            self.comments.append(Comment("Embedded file", "", name, []))
            self.left_out.append("embedded files")
        else:
            if kind == raw.FPDF_ANNOT_STRIKEOUT:
                self.strikes += on
            elif kind in _PLAYED or kind == raw.FPDF_ANNOT_THREED:
                self.left_out.append("sounds, videos and 3D models")
            else:
                self.has_drawing = True
                self.left_out.append("handwriting and drawn marks")
            if text:
                self.comments.append(Comment("Comment", author, text, on))

    def _add_field(self, widget: Any, box: Box) -> None:
        form = self._form
        kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
        if kind < 0:  # joining or splitting PDFs often loses the list of fields, and leaves the widgets
            kind = _FIELD_TYPES.get(_string(widget, b"FT"), raw.FPDF_FORMFIELD_TEXTFIELD)
            name, value = _string(widget, b"TU") or _string(widget, b"T"), _string(widget, b"V")
            if _string(widget, b"AS") and not raw.FPDFAnnot_HasKey(widget, b"FT"):
                kind = raw.FPDF_FORMFIELD_RADIOBUTTON
            elif not raw.FPDFAnnot_HasKey(widget, b"FT"):
                self.left_out.append("the values of some form fields")
                return
        else:
            name = text_from(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
            name = name or text_from(raw.FPDFAnnot_GetFormFieldName, form, widget)
            value = self._value(widget, kind)
        if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
            state = _string(widget, b"AS")  # what is drawn, even where the value disagrees
            is_on = state != "Off" if state else form and raw.FPDFAnnot_IsChecked(form, widget)
            value = "☑" if is_on else "☐"
        elif kind == raw.FPDF_FORMFIELD_SIGNATURE:
            is_signed = raw.FPDFAnnot_HasKey(widget, b"V")
            value = "[Digital signature, not verified]" if is_signed else "[Signature field]"
        elif kind == raw.FPDF_FORMFIELD_PUSHBUTTON:
            value = "[Button]"
        lines = "<br>".join(line.strip() for line in value.strip().splitlines())
        self.fields.append(Field(box, " ".join(name.split()), lines or "[Empty field]"))

    def _value(self, widget: Any, kind: int) -> str:
        form = self._form
        value = text_from(raw.FPDFAnnot_GetFormFieldValue, form, widget)
        if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):  # the value may be a code
            options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
            chosen = (each for each in options if raw.FPDFAnnot_IsOptionSelected(form, widget, each))
            return (
                ", ".join(text_from(raw.FPDFAnnot_GetOptionLabel, form, widget, i) for i in chosen) or value
            )
        is_password = raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
        return "*" * len(value) if is_password else value


def _string(annotation: Any, key: bytes) -> str:
    return text_from(raw.FPDFAnnot_GetStringValue, annotation, key)


def _quads(annotation: Any) -> list[Box]:
    boxes, quad = [], raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        if raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad):
            corners = (quad.x1, quad.y1), (quad.x2, quad.y2), (quad.x3, quad.y3), (quad.x4, quad.y4)
            boxes.append(Box.around(corners))
    return boxes
