"""report.html: a result as one page that opens offline."""
