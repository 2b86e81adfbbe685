import { element } from "./dom.js";

/** Shows the camera in `video`, and resolves to its track. */
export async function openCamera(video) {
  if (!navigator.mediaDevices) throw new Error("Browsers open the camera only on localhost or over HTTPS.");
  video.srcObject ??= await navigator.mediaDevices
    .getUserMedia({ video: { width: 1280, height: 720 } })
    .catch((error) => {
      throw new Error(`The camera did not open: ${error.message}`);
    });
  await video.play();
  return video.srcObject.getVideoTracks()[0];
}

/** The same for a tab or a window, which the browser asks the user to choose. */
export async function openScreen(video) {
  if (!navigator.mediaDevices?.getDisplayMedia)
    throw new Error("Browsers share a tab only on a computer, and only on localhost or over HTTPS.");
  const wanted = {
    video: { width: { max: 2560 }, height: { max: 1440 }, frameRate: 10 },
    selfBrowserSurface: "exclude",
  };
  video.srcObject ??= await navigator.mediaDevices.getDisplayMedia(wanted).catch((error) => {
    throw new Error(`Nothing was shared: ${error.message}`);
  });
  video.play().catch(() => {}); // a tab that does not change has no first frame to wait for
  return video.srcObject.getVideoTracks()[0];
}

export function closeCamera(video) {
  for (const track of video.srcObject?.getTracks() ?? []) track.stop();
  video.srcObject = null;
}

export async function snapshot(video) {
  await openCamera(video);
  const canvas = element("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  return new File([await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95))], "Camera picture");
}
