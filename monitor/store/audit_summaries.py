"""Says in words what an audited request or command does, and to what."""

import re

_SUMMARIES = {
    "sign-in": "Sign in",
    "DELETE /api/me": "Sign out",
    "WATCH /api/events": "Watch live calls",
    "GET /api/calls": "List live calls",
    "PUT /api/calls/{call}/{participant}/claim": "Change the claim of {participant} in {call}",
    "GET /api/verification": "Ask whether a participant is verified",
    "POST /api/links": "Make a participant's link",
    "GET /api/history": "Search the history",
    "GET /api/history.csv": "Export the history",
    "GET /api/alerts": "Search the alerts",
    "GET /api/alerts.csv": "Export the alerts",
    "POST /api/alerts": "Open an incident by hand",
    "GET /api/alerts/{id}": "View incident {id}",
    "PATCH /api/alerts/{id}": "Change incident {id}",
    "GET /api/alerts/{id}/report": "Export the report of incident {id}",
    "GET /api/alerts/{id}/export": "Export the signed evidence of incident {id}",
    "GET /api/assignees": "List who can be assigned",
    "GET /api/approvals": "Search the approvals",
    "POST /api/approvals": "Ask for an approval",
    "GET /api/approvals/{id}": "View approval {id}",
    "GET /api/approvals/{id}/frames": "View the frames of approval {id}",
    "DELETE /api/approvals/{id}/prompts/{prompt}": "Replace a prompt of approval {id}",
    "POST /api/approvals/{id}/decision": "Decide approval {id}",
    "GET /api/receipt-key": "Fetch the key that checks receipts",
    "GET /api/recordings": "Search the recordings",
    "POST /api/recordings": "Upload a recording",
    "GET /api/recordings/{id}": "View the review of recording {id}",
    "POST /api/recordings/{id}/cancel": "Cancel the review of recording {id}",
    "GET /api/people": "Search the enrolled people",
    "POST /api/people": "Enrol a person",
    "PUT /api/people/{id}/aliases": "Set the aliases of person {id}",
    "DELETE /api/people/{id}": "Erase person {id}",
    "GET /api/people/{id}/photos/{photo}": "View reference {photo} of person {id}",
    "DELETE /api/people/{id}/photos/{photo}": "Delete reference {photo} of person {id}",
    "GET /api/watchlist": "Search the watchlist",
    "POST /api/watchlist": "Add to the watchlist",
    "DELETE /api/watchlist": "Take a person off the watchlist",
    "GET /api/pulls": "List the pulled streams",
    "POST /api/pulls": "Pull a stream",
    "DELETE /api/pulls/{id}": "Stop pull {id}",
    "GET /api/tokens": "List the tokens",
    "POST /api/tokens": "Create a token",
    "DELETE /api/tokens/{id}": "Revoke token {id}",
    "GET /api/workers": "List the workers",
    "PATCH /api/workers/{name}": "Drain or resume worker {name}",
    "GET /api/webhooks": "List the webhooks",
    "GET /api/webhooks/deliveries": "List the undelivered messages",
    "POST /api/webhooks/retry": "Send all of a webhook's messages again",
    "POST /api/webhooks/deliveries/{id}/retry": "Send message {id} again",
    "DELETE /api/webhooks/deliveries/{id}": "Discard message {id}",
    "GET /api/audit": "Search the audit log",
    "GET /api/audit.csv": "Export the audit log",
    "OPTIONS /whip/{call}/{participant}": "Ask how to send the video of {participant} in {call}",
    "GET /whip/{call}/{participant}": "Ask how to send the video of {participant} in {call}",
    "POST /whip/{call}/{participant}": "Send the video of {participant} in {call}",
    "GET /whip/{call}/{participant}/{session}": "Check the connection of {participant} in {call}",
    "PATCH /whip/{call}/{participant}/{session}": "Update the connection of {participant} in {call}",
    "DELETE /whip/{call}/{participant}/{session}": "End the video of {participant} in {call}",
    "DELETE /whip/{call}/{participant}/{session}/prompts/{prompt}": "Replace a prompt of {participant} in {call}",
    "POST /bots/attendee/{call}": "Report who joined or left {call}",
    "WATCH /bots/{platform}/{call}": "Send a bot's video of {call}",
    "meeting.rtms_started": "Start checking a Zoom meeting",
    "enroll": "Enrol a person",
    "people list": "List the enrolled people",
    "people erase": "Erase a person",
    "replay --gallery": "Check a recording against everyone enrolled",
    "watchlist list": "List the watchlist",
    "watchlist add": "Add to the watchlist",
    "watchlist remove": "Take a person off the watchlist",
    "watchlist export": "Export the watchlist",
}
_PATTERNS = [
    (re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", route) + "/?"), words) for route, words in _SUMMARIES.items()
]


def summary_of(action: str) -> str:
    """An action that is not known, such as a request to an address that does not exist, stays as it is."""
    route = action.partition("?")[0]
    return next(
        (words.format(**found.groupdict()) for each, words in _PATTERNS if (found := each.fullmatch(route))), action
    )
