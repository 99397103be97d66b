/** One language's strings, which vite.config.ts makes from translation.ts. */
declare module "strings:*" {
  const translation: import("./translation.ts").Translation;
  export default translation;
}
