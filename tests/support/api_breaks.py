"""What a client written for one OpenAPI document could trip over in a later one.

Input may only widen, and an answer may only narrow. The exception is that an answer may gain fields,
enum values and kinds of a tagged union, since clients are told to ignore those that they do not know.
"""

import json
from pathlib import Path

BASELINE = Path(__file__).parents[1] / "contract" / "openapi-baseline.json"
_PROSE = ("title", "description", "summary", "tags", "examples")
_FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_STRUCTURE = ("type", "enum", "const", "properties", "required", "items", "additionalProperties")
_UNDERSTOOD = {*_PROSE, *_FLOORS, *_CEILINGS, *_STRUCTURE, "patternProperties", "default", "deprecated"}


def breaks(old, new):
    inputs, answers = _Schemas(old, new, is_input=True), _Schemas(old, new, is_input=False)
    found = []
    for path, item in old["paths"].items():
        for method, before in item.items():
            after = new["paths"].get(path, {}).get(method)
            changes = _operation(before, after, inputs, answers) if after else ["the route is gone"]
            found += [f"{method.upper()} {path}: {change}" for change in changes]
    return found


def baseline_text(document):
    """Without prose, and with a line for each route and each schema, so that a diff names what changed."""

    def lines(entries):
        return ",\n".join(f'"{name}": {json.dumps(_bare(entries[name]))}' for name in sorted(entries))

    paths, schemas = lines(document["paths"]), lines(document["components"]["schemas"])
    return f'{{"paths": {{\n{paths}\n}}, "components": {{"schemas": {{\n{schemas}\n}}}}}}\n'


def _bare(value, *, keys_are_names=False):
    if isinstance(value, list):
        return [_bare(each) for each in value]
    if not isinstance(value, dict):
        return value
    if keys_are_names:
        return {name: _bare(each) for name, each in value.items()}
    return {
        key: each if key == "default" else _bare(each, keys_are_names=key in ("properties", "responses"))
        for key, each in value.items()
        if key not in _PROSE
    }


def _operation(before, after, inputs, answers):
    if before["operationId"] != after["operationId"]:
        yield "its operationId changed"
    if after.get("security") and after["security"] != before.get("security"):
        yield "it needs another credential"

    yield from inputs.compare(_parameters(before), _parameters(after), "")
    sent, taken = before.get("requestBody", {}), after.get("requestBody", {})
    if taken.get("required") and not sent.get("required"):
        yield "body is now required"
    yield from inputs.compare_content(sent, taken, "body")

    for status, answer in before["responses"].items():
        if status in after["responses"]:
            yield from answers.compare_content(answer, after["responses"][status], f"answer {status}")
        else:
            yield f"answer {status} is gone"


def _parameters(operation):
    """As the schema of one object."""
    named = {f"{each['in']} {each['name']}": each for each in operation.get("parameters", ())}
    return {
        "properties": {name: each["schema"] for name, each in named.items()},
        "required": [name for name, each in named.items() if each.get("required")],
    }


class _Schemas:
    def __init__(self, old, new, *, is_input):
        self._old, self._new = old["components"]["schemas"], new["components"]["schemas"]
        self._is_input = is_input
        self._sound = set()  # pairs of references found to agree, or being compared: a schema may hold itself

    def compare_content(self, before, after, place):
        for media_type, content in before.get("content", {}).items():
            if media_type in after.get("content", {}):
                yield from self.compare(content["schema"], after["content"][media_type]["schema"], place)
            else:
                yield f"{place} is no longer {media_type}"

    def compare(self, before, after, place):
        pair = _reference(before), _reference(after)
        if pair in self._sound:
            return []
        if all(pair):
            self._sound.add(pair)
        found = list(self._unions(_branches(before, self._old), _branches(after, self._new), place))
        if found:
            self._sound.discard(pair)
        if self._is_input and before and after and before.get("default") not in (None, after.get("default")):
            found.append(f"{place} has another default")
        return found

    def _unions(self, olds, news, place):
        """Each branch on the side that writes the value needs one on the side that reads it."""
        for written in olds if self._is_input else news:
            readers = [each for each in (news if self._is_input else olds) if _reads(each, written)]
            pairs = [(written, each) if self._is_input else (each, written) for each in readers]
            if pairs:
                yield from min((list(self._branch(*pair, place)) for pair in pairs), key=len)
            elif self._is_input:
                yield f"{place} no longer takes {_kind(written)}"
            elif not (_tags(written) and any(map(_tags, olds))):
                yield f"{place} may now be {_kind(written)}"
        if not self._is_input:
            gone = [old for old in olds if _tags(old) and not any(_reads(old, new) for new in news)]
            yield from (f"{place} is no longer {_kind(old)}" for old in gone)

    def _branch(self, before, after, place):
        yield from self._constraints(before, after, place)
        was, now = set(before.get("required", ())), set(after.get("required", ()))
        fields = after.get("properties", {})
        inside = f"{place}." if place else ""
        for name, field in before.get("properties", {}).items():
            if name not in fields:
                yield f"{inside}{name} is gone"
                continue
            yield from self.compare(field, fields[name], inside + name)
            if not self._is_input and name in was - now:
                yield f"{inside}{name} may now be absent"
        if self._is_input:
            yield from (f"{inside}{name} is now required" for name in sorted(now - was))
        if "items" in before or "items" in after:
            yield from self.compare(before.get("items", {}), after.get("items", {}), f"{place}[]")
        values = _values(before), _values(after)
        if any(values) or (self._is_input and values[1] is False):
            yield from self.compare(*values, f"{inside}*")

    def _constraints(self, before, after, place):
        written, read = (before, after) if self._is_input else (after, before)
        change = "narrower" if self._is_input else "wider"
        for key, bound in read.items():
            if key in _FLOORS:
                holds = key in written and written[key] >= bound
            elif key in _CEILINGS:
                holds = key in written and written[key] <= bound
            elif key == "patternProperties":
                holds = bound.keys() == written.get(key, {}).keys()
            else:
                holds = key in _UNDERSTOOD or written.get(key) == bound
            if not holds:
                yield f"{place} has a {change} {key}"
        if _choices(read) and not _choices(written):
            yield f"{place} has a {change} set of values"
        elif self._is_input and _choices(read):
            lost = [choice for choice in _choices(written) if choice not in _choices(read)]
            yield from (f"{place} no longer takes {json.dumps(choice)}" for choice in lost)


def _reference(schema):
    """None if it has rules of its own beside the reference."""
    return schema.get("$ref") if schema and schema.keys() <= {"$ref", *_PROSE} else None


def _branches(schema, named):
    """A schema as a flat list of alternatives, none of them a reference or a union."""
    if schema is False:
        return []
    beside = {
        key: each for key, each in schema.items() if key not in ("$ref", "anyOf", "oneOf", "discriminator")
    }
    if reference := schema.get("$ref"):
        options = [named[reference.rpartition("/")[2]]]
    elif not (options := schema.get("anyOf") or schema.get("oneOf")):
        return [schema]
    return [branch | beside for option in options for branch in _branches(option, named)]


def _reads(reader, written):
    """Whether the two are the same kind of value, and so worth comparing in detail."""
    types = reader.get("type"), written.get("type")
    if types[0] not in (None, types[1]) and types != ("number", "integer"):
        return False
    tags = _tags(reader)
    return all(tags.get(name, tag) == tag for name, tag in _tags(written).items())


def _tags(schema):
    fields = schema.get("properties", {})
    return {name: field["const"] for name, field in fields.items() if "const" in field}


def _kind(schema):
    return json.dumps(_tags(schema)) if _tags(schema) else schema.get("type", "any value")


def _choices(schema):
    return [schema["const"]] if "const" in schema else schema.get("enum")


def _values(schema):
    """The schema of a map's values."""
    patterned = list(schema.get("patternProperties", {}).values())
    values = patterned[0] if patterned else schema.get("additionalProperties", True)
    return {} if values is True else values
