/** The server answered, with a refusal or a fault of its own. */
export class ApiError extends Error {
  readonly status: number;
  readonly retryAfter: number | undefined;

  constructor(response: Response, message: string) {
    super(message);
    this.status = response.status;
    this.retryAfter = Number(response.headers.get("Retry-After")) || undefined;
  }
}

/** No answer came. The request may or may not have had its effect. */
export class Unreachable extends Error {}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

export function mayPass(error: unknown): boolean {
  return (
    error instanceof Unreachable ||
    (error instanceof ApiError && (error.status >= 500 || error.status === 408))
  );
}

const ANSWER_MS = 30_000;

/** One attempt at a request. Anything but a success is thrown. */
export async function attempt(request: Request): Promise<Response> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), ANSWER_MS);
  let response: Response;
  try {
    response = await fetch(request, { signal: AbortSignal.any([request.signal, late.signal]) });
  } catch (cause) {
    request.signal.throwIfAborted();
    throw new Unreachable("No answer", { cause });
  } finally {
    clearTimeout(timer);
  }
  if (response.ok) return response;
  throw await refusal(response);
}

export async function refusal(response: Response): Promise<ApiError> {
  // A proxy's error page is not JSON.
  const body = await response.json().catch(() => undefined);
  return new ApiError(response, body?.error?.message ?? `HTTP ${response.status}`);
}
