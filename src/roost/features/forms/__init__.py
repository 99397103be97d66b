"""Forms, with which an agent asks a person questions."""
