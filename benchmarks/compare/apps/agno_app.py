"""The benchmark's agent in Agno. It runs in Agno's own virtual environment."""

import os

from agno.agent import Agent
from agno.db.postgres import AsyncPostgresDb
from agno.job_queue.config import QueueConfig
from agno.models.openai import OpenAIChat
from agno.os import AgentOS

database = AsyncPostgresDb(db_url=os.environ["DATABASE_URL"].replace("://", "+psycopg_async://", 1))
model = OpenAIChat(id="mock", base_url=os.environ["MODEL_URL"], api_key="unused")
# Like Roost, it sends the whole conversation, takes every run at once, and goes on with one after a crash.
agent = Agent(
    id="bench", model=model, db=database, add_history_to_context=True, num_history_runs=1000, telemetry=False
)
queue = QueueConfig(durable=True, max_concurrency=1000, max_attempts=2)
app = AgentOS(agents=[agent], db=database, queue=queue, telemetry=False).get_app()
