"""`python -m svmfleet`."""

from svmfleet.cli import main

if __name__ == "__main__":
    main()
