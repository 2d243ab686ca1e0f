"""`svmfleet ui`: a local web page with a workbench and a view of the fleet."""
