"""Can the data and the fit be trusted?"""
