"""The benchmark's agent in Google ADK. It runs in ADK's own virtual environment."""

import os

from google.adk.agents import LlmAgent
from google.adk.apps import App, ResumabilityConfig
from google.adk.integrations.openai import OpenAILlm

model = OpenAILlm(model="mock", base_url=os.environ["MODEL_URL"], api_key="unused")
# Like Roost's, its runs can go on after a crash.
resumable = ResumabilityConfig(is_resumable=True)
app = App(name="bench", root_agent=LlmAgent(name="bench", model=model), resumability_config=resumable)
