"""FaceTracer: its samples, its loss and the evaluations of its paper."""
