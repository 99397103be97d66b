export function Bar({ fraction, alarming }: { fraction: number; alarming?: boolean }) {
  return (
    <div className="h-1.5 overflow-hidden rounded-full bg-line">
      <div
        className={`h-full transition-[width] ${alarming ? "bg-bad" : "bg-accent"}`}
        style={{ width: `${Math.min(fraction, 1) * 100}%` }}
      />
    </div>
  );
}
