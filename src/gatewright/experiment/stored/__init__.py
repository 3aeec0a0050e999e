"""What is done with a stored run: resume, rescore, report, import and review it."""
