"""What a form's controls show."""

from selectolax.lexbor import LexborNode


def shown_by(control: LexborNode) -> str:
    attributes = control.attributes
    kind, value = (attributes.get("type") or "").lower(), attributes.get("value") or ""
    match control.tag, kind:
        case "select", _:
            return _selected(control)
        case "textarea", _:
            value = "<br>".join(control.text().strip().splitlines())
        case "progress" | "meter", _:
            return f"[Gauge: {value} of {attributes.get('max') or 1}]" if value else ""
        case _, "hidden":
            return ""
        case _, "checkbox" | "radio":
            return "☒" if "checked" in attributes else "☐"
        case _, "submit" | "reset" | "button" | "image":
            return f"[Button: {attributes.get('alt') or value or kind}]"
        case _, "password" if value:
            value = "••••"
    if not value and (hint := attributes.get("placeholder")):
        return f"[Empty field, with the hint: {hint}]"
    return f"[Field: {value}]" if value else "[Empty field]"


def _selected(select: LexborNode) -> str:
    options = select.css("option")
    chosen = [option for option in options if "selected" in option.attributes]
    if "multiple" not in select.attributes:
        chosen = chosen[-1:] or options[:1]
    ids = {option.mem_id for option in chosen}
    others = _labels([option for option in options if option.mem_id not in ids])
    return f"[Selected: {_labels(chosen) or 'nothing'}{f'. Not selected: {others}' if others else ''}]"


def _labels(options: list[LexborNode]) -> str:
    return "; ".join(filter(None, (each.attributes.get("label") or each.text().strip() for each in options)))
