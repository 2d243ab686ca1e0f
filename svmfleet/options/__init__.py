"""What users may ask for, and its translation into a job."""
