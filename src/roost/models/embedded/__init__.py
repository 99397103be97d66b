"""A model that Roost runs itself, with llama.cpp in a child process."""
