"""What a call can wait for. Each kind is a subclass of `state.Wait`, in a file of its own.

    approvals.py   a person allows or denies the call
    forms.py       a person answers questions
    app_calls.py   an app runs the call

A kind's file says how the wait is opened and answered, and what its deadline and Stop do. `fold` gives a
call that stage, and `replies` opens the wait. All other code treats every kind alike.
"""
