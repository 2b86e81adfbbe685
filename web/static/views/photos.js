// A stored head, which needs the token to be fetched.
import { element } from "../dom.js";
import { request } from "../session.js";

/** Without a `path`, or if it is gone, an outline stays. */
export function storedPhoto(path, alt) {
  const image = element("img", { className: "face", alt, src: "nobody.svg" });
  const reader = Object.assign(new FileReader(), { onload: () => (image.src = reader.result) });
  const read = async (response) => reader.readAsDataURL(await response.blob());
  if (path) request(path).then(read, () => {});
  return image;
}
