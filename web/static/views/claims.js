// The dialogs that give a participant a claim: during a call, or in a link.
import { NOBODY } from "../cards.js";
import { ask, button, dialog, toast } from "../controls.js";
import { element, field, input, note, select, when } from "../dom.js";
import { items, may, send } from "../session.js";

/** Those in `likely` come first, after the choices in `unnamed`. */
export async function claimField(chosen = "", likely = [], unnamed = [["", "Nobody"]]) {
  const names = new Set([...likely, ...(await items("/api/people")).map(({ name }) => name)]);
  return field("Claims to be", select("claims", [...unnamed, ...[...names].map((name) => [name, name])], chosen));
}

const UNNAMED = [
  ["", "Whoever their name fits"],
  [NOBODY, "Nobody"],
];
/** For a stream that has not begun, whose participant's name may fit an enrolled person. */
export const streamClaimField = () => claimField("", [], UNNAMED);

export async function changeClaim(call, { participant, claims, could_be }) {
  const path = `/api/calls/${encodeURIComponent(call)}/${encodeURIComponent(participant)}/claim`;
  const likely = [claims, ...could_be].filter(Boolean); // a customer is not among the enrolled people
  const save = (values) => send("PUT", path, { claims: values.get("claims") || null });
  ask(`Who is ${participant}?`, "Save", save, await claimField(likely[0], likely));
}

export const claimButton = (call, viewNow) =>
  may("analyst") && button("Change claim", () => changeClaim(call, viewNow()), "small");

export const galleryField = (label = "It shows many people, as a meeting's gallery view does") =>
  element("label", { className: "check" }, input("gallery", { type: "checkbox", value: "true" }), label);

export function showSecret(title, secret, advice) {
  const shown = input("secret", { value: secret, readOnly: true, ariaLabel: title });
  const copy = () => navigator.clipboard.writeText(secret).then(() => toast("Copied."));
  dialog(title, shown, note(advice), navigator.clipboard && element("div", {}, button("Copy", copy, "primary")));
  shown.select();
}

export async function invite() {
  const issue = async (values) => {
    const { url, expires_at } = await send("POST", "/api/links", Object.fromEntries(values));
    showSecret("The participant's link", url, `It is shown only this once, and works until ${when(expires_at)}.`);
  };
  const [call, participant] = ["call", "participant"].map((name) => input(name, { required: true, maxLength: 200 }));
  const about = note("They open the link and turn their camera on. They cannot change the claim, and see no verdict.");
  ask(
    "Check a participant",
    "Make the link",
    issue,
    field("Call", call),
    field("Participant", participant),
    await streamClaimField(),
    galleryField("They are the host, and share the whole meeting instead"),
    about,
  );
}
