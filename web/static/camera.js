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
