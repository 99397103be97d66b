import logo from "./logo.svg";

const NAME = "Roost";

export function Brand() {
  return (
    <span className="flex items-center gap-2.5 text-base font-semibold tracking-tight">
      <img src={logo} alt="" className="size-7" />
      {NAME}
    </span>
  );
}
