import { Trash2 } from "lucide-react";
import { type ComponentProps, createContext, type ReactNode, use, useState } from "react";
import { useTranslation } from "react-i18next";
import { Fold } from "../packages/Fold.tsx";
import { IconButton } from "../ui/Button.tsx";
import { Field } from "../ui/Form.tsx";
import { Notice } from "../ui/Notice.tsx";
import { Select } from "../ui/Select.tsx";
import type { Problems } from "./problems.ts";
import type { Network, Part } from "./values.ts";

export const ProblemsContext = createContext<Problems>({});

export const CARD = "flex flex-col gap-4 rounded-2xl border bg-card p-4 sm:p-5";
export const COLUMNS = "grid items-start gap-4 sm:grid-cols-2";

type FieldProps = ComponentProps<typeof Field> & { path: string };
type Other = Omit<FieldProps, "value" | "onChange">;

export function Text({ path, ...props }: FieldProps) {
  const problem = use(ProblemsContext)[path];
  return (
    <Field
      autoComplete="off"
      spellCheck="false"
      validationBehavior="aria"
      isInvalid={!!problem}
      invalid={problem}
      {...props}
    />
  );
}

/** A whole number, where 0 is an empty field. Takes full-width digits and thousands separators. */
export function Count({ value, onChange, ...props }: Other & Part<number>) {
  const change = (text: string) => {
    const digits = text.normalize("NFKC").replace(/[,\s]/g, "");
    if (/^\d{0,10}$/.test(digits)) onChange(Number(digits));
  };
  return <Text inputMode="numeric" value={value ? `${value}` : ""} onChange={change} {...props} />;
}

export function Lines({ value, onChange, ...props }: Other & Part<string[]>) {
  return (
    <Text
      rows={3}
      value={value.join("\n")}
      onChange={(text) => onChange(text ? text.split("\n") : [])}
      {...props}
    />
  );
}

/** For a message that belongs to no single field. */
export function ProblemAt({ path }: { path: string }) {
  const problem = use(ProblemsContext)[path];
  if (!problem) return null;
  return (
    <div data-problem tabIndex={-1} className="outline-none">
      <Notice tone="bad" role="alert" title={problem} />
    </div>
  );
}

interface FoldProps {
  /** The starts of the paths of the fields inside. */
  paths: string[];
  title: string;
  /** Opens it, so that a value that is set is not overlooked. */
  isUsed?: boolean;
  children: ReactNode;
}

/** Fields that few people need. It opens by itself when one of them has a problem. */
export function FoldedFields({ paths, title, isUsed, children }: FoldProps) {
  const [isOpen, setOpen] = useState<boolean>();
  const hasProblem = Object.keys(use(ProblemsContext)).some((at) =>
    paths.some((path) => at.startsWith(path)),
  );
  if ((hasProblem && !isOpen) || (isUsed && isOpen === undefined)) setOpen(true);
  return (
    <Fold title={title} isExpanded={isOpen ?? false} onExpandedChange={setOpen}>
      {children}
    </Fold>
  );
}

export const replaced = <Item,>(items: Item[], index: number, item: Item | undefined) =>
  item ? items.with(index, item) : items.toSpliced(index, 1);

export interface GrantProps<Grant> {
  path: string;
  grant: Grant;
  change: (fields: Partial<Grant>) => void;
}

interface ListProps<Grant> extends Part<Grant[]> {
  kind: string;
  /** What stands beside the grant's name in its heading. */
  about?: (grant: Grant) => ReactNode;
  children: (props: GrantProps<Grant>) => ReactNode;
}

export function GrantCards<Grant extends { name: string }>({
  kind,
  value,
  onChange,
  about,
  children,
}: ListProps<Grant>) {
  const { t } = useTranslation();
  return (
    <div className="flex flex-col gap-3">
      {value.map((grant, index) => {
        const path = `${kind}[${index}]`;
        const change = (fields: Partial<Grant>) => onChange(replaced(value, index, { ...grant, ...fields }));
        return (
          <Card
            key={path}
            name={grant.name}
            about={about?.(grant)}
            onRemove={() => onChange(replaced(value, index, undefined))}
          >
            <ProblemAt path={path} />
            <div className={COLUMNS}>
              <Text
                path={`${path}.name`}
                label={t("common.name")}
                hint={t("agentGrant.nameHint")}
                value={grant.name}
                onChange={(name) => change({ name } as Partial<Grant>)}
              />
              {children({ path, grant, change })}
            </div>
          </Card>
        );
      })}
    </div>
  );
}

interface CardProps {
  name: string;
  about?: ReactNode;
  actions?: ReactNode;
  onRemove: () => void;
  children: ReactNode;
}

export function Card(props: CardProps) {
  const { t } = useTranslation();
  const name = props.name || t("agentGrant.unnamed");
  return (
    <article aria-label={name} className={CARD}>
      <div className="-my-1.5 -mr-2 flex items-center gap-3">
        <h3 className="truncate font-mono font-semibold">{name}</h3>
        <span className="min-w-0 flex-1 truncate text-soft">{props.about}</span>
        {props.actions}
        <IconButton icon={Trash2} label={t("agentGrant.remove", { name })} onPress={props.onRemove} />
      </div>
      {props.children}
    </article>
  );
}

export function NetworkFields({ path, value, onChange }: Part<Network> & { path: string }) {
  const { t } = useTranslation();
  return (
    <div className="flex flex-col gap-4">
      <Select
        label={t("agentGrant.network")}
        options={(["none", "allowlist", "unrestricted"] as const).map((type) => ({
          value: type,
          label: t(`agentNetwork.${type}`),
        }))}
        value={value.type}
        onChange={(type) =>
          type !== value.type && onChange(type === "allowlist" ? { type, hosts: [] } : { type })
        }
      />
      {value.type === "allowlist" && (
        <Lines
          path={`${path}.network.hosts`}
          label={t("agentGrant.hosts")}
          hint={t("agentGrant.hostsHint")}
          value={value.hosts}
          onChange={(hosts) => onChange({ ...value, hosts })}
        />
      )}
    </div>
  );
}
