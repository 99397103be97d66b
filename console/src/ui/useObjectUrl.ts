import { useEffect, useState } from "react";

/** An address for these bytes, which lasts while the caller is on the page. */
export function useObjectUrl(blob: Blob | undefined): string | undefined {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const address = blob && URL.createObjectURL(blob);
    setUrl(address);
    return address ? () => URL.revokeObjectURL(address) : undefined;
  }, [blob]);
  return url;
}
