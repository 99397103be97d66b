import type { ReactNode } from "react";
import { Button, Disclosure, DisclosurePanel } from "react-aria-components";
import { Chevron } from "../ui/Chevron.tsx";

export function Fold({ title, children }: { title: string; children: ReactNode }) {
  return (
    <Disclosure>
      {({ isExpanded }) => (
        <>
          <Button
            slot="trigger"
            className="-ml-1 flex items-center gap-1 rounded py-1 text-soft hover:text-ink"
          >
            <Chevron open={isExpanded} />
            {title}
          </Button>
          <DisclosurePanel>
            <div className="flex flex-col gap-4 py-2">{children}</div>
          </DisclosurePanel>
        </>
      )}
    </Disclosure>
  );
}
