// Turns the service's refusal of a request into plain words.

const RULES = {
  missing: () => "is needed",
  string_too_short: () => "must not be empty",
  string_too_long: ({ max_length }) => `may have at most ${max_length} characters`,
  too_long: ({ max_length }) => `may have at most ${max_length} entries`,
  greater_than: ({ gt }) => `must be more than ${gt}`,
  greater_than_equal: ({ ge }) => `must be at least ${ge}`,
  less_than_equal: ({ le }) => `must be at most ${le}`,
  int_parsing: () => "must be a whole number",
  float_parsing: () => "must be a number",
  finite_number: () => "must be a number",
  enum: ({ expected }) => `must be ${expected}`,
  literal_error: ({ expected }) => `must be ${expected}`,
};

function sentence({ type, loc, ctx, msg }, labelOf) {
  if (type === "value_error") return msg.replace("Value error, ", "");
  if (loc[0] === "path") return "There is no such page.";
  const name = loc.findLast((part) => typeof part === "string");
  return `“${labelOf(name) ?? name.replaceAll("_", " ")}” ${RULES[type]?.(ctx ?? {}) ?? "is not valid"}.`;
}

export class Refusal extends Error {
  /** `body` is the answer's JSON, if it had any. Its `detail` is a sentence, or the fields that are not valid. */
  constructor(status, body) {
    super();
    this.status = status;
    this.detail = body?.detail ?? `The service failed (${status}).`;
    this.message = this.explain(() => null);
  }

  /** `labelOf(name)` gives what a form calls a field. */
  explain(labelOf) {
    return Array.isArray(this.detail) ? this.detail.map((each) => sentence(each, labelOf)).join(" ") : this.detail;
  }
}
