"""How a run works, as pure functions. No I/O, clock or randomness.

    state = fold(rows)          `state.py`, `fold.py`
    step = decide(state)        `decide.py`
    rows += change(state, ...)  `changes.py`, `replies.py`, `apps.py`, `waits/`

`view.py` gives the model its view of a state, and `context/` keeps that view within the model's window.
"""
