"""Human review of verdicts: consensus, prioritization, queue rules, replay and judge calibration."""
