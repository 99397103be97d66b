import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import { Button } from "./Button.tsx";
import { ErrorNotice } from "./Notice.tsx";
import { Failure, Loading } from "./States.tsx";

export interface Column<Row> {
  header: string;
  cell: (row: Row) => ReactNode;
  numeric?: boolean;
}

/** What `useQuery` and `usePages` return, or just `{ data }`. */
interface Rows<Row> {
  data: readonly Row[] | undefined;
  error?: unknown;
  refetch?: () => unknown;
  hasNextPage?: boolean;
  isFetchingNextPage?: boolean;
  fetchNextPage?: () => unknown;
}

interface Props<Row> {
  label: string;
  rows: Rows<Row>;
  rowKey: (row: Row) => string;
  /** The first names the row. */
  columns: [Column<Row>, ...Column<Row>[]];
  actions?: (row: Row) => ReactNode;
  empty: ReactNode;
}

const CELL = "@xl:px-3 @xl:py-2.5 @xl:first:pl-4 @xl:last:pr-4";

/** A table whose rows become cards where its columns would not fit. */
export function Table<Row>({ label, rows, rowKey, columns, actions, empty }: Props<Row>) {
  const { t } = useTranslation();
  const { data, error } = rows;
  if (!data) return error ? <Failure error={error} retry={() => rows.refetch?.()} /> : <Loading />;
  if (data.length === 0) return <div className="rounded-2xl border border-dashed border-edge">{empty}</div>;
  const [name, ...details] = columns;
  return (
    <div className="@container flex flex-col gap-4">
      <div className="relative overflow-x-auto rounded-2xl border bg-card">
        <table aria-label={label} className="w-full text-left [&_time]:whitespace-nowrap @max-xl:block">
          <thead className="border-b text-xs whitespace-nowrap text-soft @max-xl:hidden">
            <tr>
              {columns.map(({ header, numeric }) => (
                <th key={header} scope="col" className={`${CELL} font-medium ${numeric ? "text-right" : ""}`}>
                  {header}
                </th>
              ))}
              {actions && <th scope="col" aria-label={t("common.actions")} />}
            </tr>
          </thead>
          <tbody className="divide-y @max-xl:block">
            {data.map((row) => (
              <tr
                key={rowKey(row)}
                className="grid-cols-[minmax(0,1fr)_auto] items-center gap-y-1.5 @max-xl:grid @max-xl:px-4 @max-xl:py-3 @xl:h-13"
              >
                <th scope="row" className={`${CELL} font-medium wrap-anywhere @xl:min-w-40`}>
                  {name.cell(row)}
                </th>
                {details.map(({ header, cell, numeric }) => (
                  <td
                    key={header}
                    data-header={header}
                    className={`${CELL} col-span-2 items-baseline justify-between gap-4 before:shrink-0 before:text-xs before:text-soft @max-xl:flex @max-xl:before:content-[attr(data-header)] ${numeric ? "text-right tabular-nums" : ""}`}
                  >
                    <div className="min-w-0 wrap-break-word @xl:max-w-sm @xl:in-[.text-right]:max-w-none">
                      {cell(row)}
                    </div>
                  </td>
                ))}
                {actions && (
                  <td className="col-start-2 row-start-1 @max-xl:-my-2 @max-xl:-mr-2 @xl:w-0 @xl:pr-2">
                    <div className="flex items-center justify-end gap-1">{actions(row)}</div>
                  </td>
                )}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <ErrorNotice error={error} />
      {rows.hasNextPage && (
        <Button
          className="self-center"
          isPending={rows.isFetchingNextPage}
          onPress={() => rows.fetchNextPage?.()}
        >
          {t("common.more")}
        </Button>
      )}
    </div>
  );
}
