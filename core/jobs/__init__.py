"""A whole job: what is asked, its checks, its plan and its error estimate."""
