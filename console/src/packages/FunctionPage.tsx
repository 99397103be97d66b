import { useQuery } from "@tanstack/react-query";
import { useParams } from "@tanstack/react-router";
import { Page } from "../shell/Page.tsx";
import { Files } from "./Files.tsx";
import { FunctionGrant, PackageGrant } from "./Grant.tsx";
import { functionVersionQuery, platformQuery, type Source } from "./kinds.ts";
import { Awaited, BackLink, Gone, PackageFrame, type Shown, VersionBar } from "./PackageFrame.tsx";
import { Tools } from "./Tools.tsx";

export function FunctionPage() {
  return <PackageFrame kind="function">{(shown) => <FunctionVersion {...shown} />}</PackageFrame>;
}

function FunctionVersion(shown: Shown) {
  const { item, number } = shown;
  const { data: version, error, refetch } = useQuery(functionVersionQuery(item.id, number));
  return (
    <>
      <VersionBar {...shown} at={version?.created_at} />
      {version ? (
        <>
          <Tools
            tools={version.manifest.functions}
            source={{ type: "workspace", function_id: item.id, version: { type: "pinned", number } }}
          />
          <Files
            files={[
              { path: "module.wasm", size: version.module_bytes, sha256: version.module_sha256 },
              ...(version.assets?.files ?? []).map((file) => ({ ...file, path: `assets/${file.path}` })),
            ]}
          />
          <PackageGrant kind="function" {...shown} />
        </>
      ) : (
        <Awaited error={error} refetch={refetch} />
      )}
    </>
  );
}

export function PlatformPackagePage() {
  const { name } = useParams({ from: "/member/functions/platform/$name" });
  const { data, error, refetch } = useQuery(platformQuery);
  const manifest = data?.find((each) => each.name === name);
  const source: Source = { type: "platform", package: name };
  return (
    <Page title={name} lead={manifest?.description} back={<BackLink kind="function" />}>
      {!data && <Awaited error={error} refetch={refetch} />}
      {data && !manifest && <Gone kind="function" />}
      {manifest && <Tools tools={manifest.functions} source={source} />}
      {manifest && <FunctionGrant name={name} source={source} />}
    </Page>
  );
}
