// The pages, grouped by job: each with its address, its name and the least role that can use it.
export const GROUPS = {
  Monitor: [
    ["/#/live", "Live", "viewer"],
    ["/meeting.html", "Meeting", "analyst"],
    ["/#/approvals", "Approvals", "viewer"],
  ],
  Investigate: [
    ["/#/alerts", "Alerts", "viewer"],
    ["/#/history", "History", "viewer"],
    ["/#/recordings", "Recordings", "viewer"],
  ],
  Faces: [
    ["/#/people", "People", "viewer"],
    ["/#/watchlist", "Watchlist", "viewer"],
    ["/webcam.html", "Webcam", "admin"],
  ],
  Administer: [
    ["/#/pulls", "Streams", "admin"],
    ["/#/workers", "Workers", "admin"],
    ["/#/webhooks", "Webhooks", "admin"],
    ["/#/access", "Access", "admin"],
    ["/#/audit", "Audit log", "admin"],
  ],
};

/** The address of the page that is shown. An incident belongs to Alerts. */
export const here = () =>
  location.pathname.endsWith(".html") && location.pathname !== "/index.html"
    ? location.pathname
    : `/#/${location.hash.split(/[/?]/)[1] || "live"}`;

export const roleNeeded = () =>
  Object.values(GROUPS)
    .flat()
    .find(([href]) => href === here())?.[2] ?? "viewer";
