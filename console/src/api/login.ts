import { attempt, hasStatus } from "./attempt.ts";

/** The access token, which lives in memory alone. An HttpOnly cookie renews it. */
class Login {
  // undefined until the cookie has been tried, null when nobody is signed in.
  #token: string | null | undefined;
  #renewal: Promise<void> | undefined;
  #lapsed = () => {};
  /** Whether a login has ended while this page was open. */
  hasLapsed = false;

  async token(): Promise<string | null> {
    if (this.#token === undefined) await this.renew(undefined);
    return this.#token ?? null;
  }

  async isActive(): Promise<boolean> {
    return (await this.token()) !== null;
  }

  begin(token: string): void {
    this.#token = token;
    this.hasLapsed = false;
  }

  onLapse(listener: () => void): void {
    this.#lapsed = listener;
  }

  /** Replaces a token that the server refused. Requests that were refused together share one renewal. */
  async renew(refused: string | undefined): Promise<void> {
    if (this.#token !== refused) return;
    this.#renewal ??= this.#refresh().finally(() => {
      this.#renewal = undefined;
    });
    await this.#renewal;
  }

  async #refresh(): Promise<void> {
    try {
      const response = await attempt(new Request("/v1/auth/refresh", { method: "POST" }));
      this.#token = (await response.json()).access_token;
    } catch (error) {
      if (!hasStatus(error, 401)) throw error;
      this.hasLapsed = Boolean(this.#token);
      this.#token = null;
      if (this.hasLapsed) this.#lapsed();
    }
  }
}

export const login = new Login();
