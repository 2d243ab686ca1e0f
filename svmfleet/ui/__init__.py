"""`svmfleet ui`: a local web page that tunes and uses models, minds a fleet, and has a workbench."""
