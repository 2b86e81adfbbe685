"""From a source's frames to stored alerts: sessions, admission, workers, enrolment and replay."""
