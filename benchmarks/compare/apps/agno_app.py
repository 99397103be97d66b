"""The benchmark's agent in Agno. It runs in Agno's own virtual environment."""

import os

from agno.agent import Agent
from agno.models.openai import OpenAIChat
from agno.os import AgentOS

# Each imports only what it uses, since its start is timed.
if url := os.environ.get("DATABASE_URL"):
    from agno.db.postgres import AsyncPostgresDb
    from agno.job_queue.config import QueueConfig

    database = AsyncPostgresDb(db_url=url.replace("://", "+psycopg_async://", 1))
    # Like Roost, it takes every run at once, and goes on with one after a crash.
    queue = QueueConfig(durable=True, max_concurrency=1000, max_attempts=2)
else:
    from agno.db.sqlite import SqliteDb

    database, queue = SqliteDb(db_file=os.environ["SQLITE_FILE"]), None

model = OpenAIChat(id="mock", base_url=os.environ["MODEL_URL"], api_key="unused")
# Like Roost, it sends the whole conversation.
agent = Agent(
    id="bench", model=model, db=database, add_history_to_context=True, num_history_runs=1000, telemetry=False
)
app = AgentOS(agents=[agent], db=database, queue=queue, telemetry=False).get_app()
