export function VolumeTab() {
  return null;
}
