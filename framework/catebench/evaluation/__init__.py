"""One cell in, one result out; its measures, and the leaderboard."""
