"""How large is the effect, and for whom?"""
