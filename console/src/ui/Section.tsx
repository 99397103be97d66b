import { type ReactNode, useId } from "react";

interface Props {
  title: string;
  lead?: string;
  action?: ReactNode;
  children?: ReactNode;
}

/** One titled part of a page. */
export function Section({ title, lead, action, children }: Props) {
  const id = useId();
  return (
    <section aria-labelledby={id} className="mt-10 first-of-type:mt-0">
      <div className="mb-3 flex items-center justify-between gap-4">
        <div className="min-w-0">
          <h2 id={id} className="text-base font-semibold">
            {title}
          </h2>
          {lead && <p className="mt-0.5 text-soft">{lead}</p>}
        </div>
        {action}
      </div>
      {children}
    </section>
  );
}
