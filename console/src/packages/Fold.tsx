import type { ReactNode } from "react";
import { Button, Disclosure, DisclosurePanel, type DisclosureProps } from "react-aria-components";
import { Chevron } from "../ui/Chevron.tsx";

interface Props extends Pick<DisclosureProps, "isExpanded" | "onExpandedChange"> {
  title: string;
  children: ReactNode;
}

export function Fold({ title, children, ...control }: Props) {
  return (
    <Disclosure {...control}>
      {({ isExpanded }) => (
        <>
          <Button
            slot="trigger"
            className="-ml-1 flex items-center gap-1 rounded py-1 text-left text-soft hover:text-ink"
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
