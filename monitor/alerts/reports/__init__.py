"""What leaves the product as a file: HTML reports, their pictures, and annotated video."""
