"""What does a single tree say?"""
