type Schema = Record<string, unknown>;

// A schema may refer to itself, or to one definition many times over.
const MOST_FIELDS = 200;
const DEEPEST = 8;

export const isObject = (value: unknown): value is Schema =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const listOf = (value: unknown): unknown[] => [value ?? []].flat();

/** Arguments to start from, in the schema's shape: the required ones, or all if none is required. */
export function exampleOf(root: Schema): Schema {
  let room = MOST_FIELDS;

  function target(reference: string): unknown {
    const [, ...steps] = reference.split("/");
    return steps.reduce<unknown>((at, step) => (isObject(at) ? at[step] : undefined), root);
  }

  function value(schema: unknown, depth: number): unknown {
    if (!isObject(schema) || depth > DEEPEST) return null;
    const given = [schema.const, schema.default, listOf(schema.examples)[0], listOf(schema.enum)[0]];
    const stated = given.find((each) => each !== undefined && each !== null);
    if (stated !== undefined) return stated;
    if (typeof schema.$ref === "string") return value(target(schema.$ref), depth + 1);
    const branches = listOf(schema.anyOf ?? schema.oneOf ?? schema.allOf);
    const branch = branches.find((each) => isObject(each) && each.type !== "null");
    if (branch && !schema.properties) return value(branch, depth + 1);
    switch (schema.properties ? "object" : listOf(schema.type).find((type) => type !== "null")) {
      case "string":
        return "";
      case "integer":
      case "number":
        return schema.minimum ?? 0;
      case "boolean":
        return false;
      case "array":
        return schema.minItems ? [value(schema.items, depth + 1)] : [];
      case "object": {
        const required = listOf(schema.required);
        const fields = Object.entries(isObject(schema.properties) ? schema.properties : {});
        const wanted = fields.filter(([name]) => required.length === 0 || required.includes(name));
        const kept = wanted.slice(0, room);
        room -= kept.length;
        return Object.fromEntries(kept.map(([name, field]) => [name, value(field, depth + 1)]));
      }
      default:
        return null;
    }
  }

  const example = value(root, 0);
  return isObject(example) ? example : {};
}
